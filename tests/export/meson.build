test(
  'export',
  executable(
    'test-export',
    ['files.c', 'main.c', 'programs.c'],
    dependencies: [test_devices_dep, test_temp_dir_dep],
  ),
  args: [fkc.full_path(), meson.current_source_dir() / 'user'],
  depends: fkc,
  timeout: 240,
)
