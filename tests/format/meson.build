test_frame_dep = declare_dependency(
  sources: files('frame.c'),
  include_directories: include_directories('.'),
  dependencies: fkfuse_internal_dep,
)

test('format', executable('test-format', 'table.c', dependencies: [test_frame_dep, gst_video_dep]))
