fk_sources += files(
  'apply.c',
  'bind.c',
  'cells.c',
  'chain-builder.c',
  'chain.c',
  'course.c',
  'explain.c',
  'frames.c',
  'lower.c',
  'plan.c',
  'print.c',
  'shapes.c',
)
