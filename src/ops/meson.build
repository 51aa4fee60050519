fk_sources += files(
  'arithmetic.c',
  'call.c',
  'channels.c',
  'file.c',
  'geometry.c',
  'layout.c',
  'numbers.c',
  'read.c',
  'resize.c',
  'table.c',
  'value.c',
  'write.c',
)
