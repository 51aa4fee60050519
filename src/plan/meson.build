fk_sources += files(
  'apply.c',
  'cells.c',
  'chain.c',
  'lower.c',
  'plan.c',
)
