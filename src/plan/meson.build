fk_sources += files(
  'apply.c',
  'bind.c',
  'cells.c',
  'chain.c',
  'course.c',
  'lower.c',
  'plan.c',
  'shapes.c',
)
