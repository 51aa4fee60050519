test_mirror_dep = declare_dependency(
  sources: files('mirror.c'),
  include_directories: include_directories('.'),
  dependencies: test_frame_dep,
)
