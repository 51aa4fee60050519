test_frame_dep = declare_dependency(
  sources: files('frame.c', 'host-pass.c'),
  include_directories: include_directories('.'),
  dependencies: fkfuse_internal_dep,
)

test_devices_dep = declare_dependency(
  sources: files('cuda-c.c', 'devices.c', 'host-compiler.c', 'plain-c.c'),
  dependencies: test_frame_dep,
)

# It needs the public API alone.
test_temp_dir_dep = declare_dependency(
  sources: files('temp-dir.c'),
  include_directories: include_directories('.'),
)
