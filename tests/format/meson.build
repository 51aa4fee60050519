test('format', executable('test-format', 'table.c', dependencies: [test_devices_dep, gst_video_dep]))
