fk_sources += files(
  'c-body.c',
  'c.c',
  'forms.c',
)
