test_library = executable(
  'test-library',
  [
    'array.c',
    'builder.c',
    'exit.c',
    'explain.c',
    'main.c',
    'messages.c',
    'program.c',
    'promises.c',
    'text.c',
  ],
  dependencies: [test_devices_dep, test_temp_dir_dep],
)
test('library', test_library, workdir: meson.project_source_root(), timeout: 120)
