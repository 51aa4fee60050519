test_frame_dep = declare_dependency(
  sources: files('frame.c'),
  include_directories: include_directories('.'),
  dependencies: fkfuse_internal_dep,
)

test_devices_dep = declare_dependency(sources: files('devices.c'), dependencies: test_frame_dep)
