fk_sources += files(
  'builder.c',
  'facts.c',
  'idioms.c',
  'ir.c',
  'math.c',
  'pass.c',
  'rewrite-float.c',
  'rewrite-integer.c',
  'rewrite-logic.c',
)
