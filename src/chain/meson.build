fk_sources += files(
  'evaluate.c',
  'message.c',
  'node.c',
  'params.c',
  'print.c',
  'suggest.c',
  'syntax.c',
  'text.c',
)
