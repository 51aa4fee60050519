fk_sources += files(
  'clock.c',
  'data.c',
  'emit.c',
  'fatbin.c',
  'header.c',
  'kernel-file.c',
  'launcher.c',
  'manifest-frames.c',
  'manifest.c',
)
