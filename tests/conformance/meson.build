conformance = executable(
  'test-conformance',
  'check.c',
  'colours.c',
  'geometry.c',
  'inputs.c',
  'large.c',
  'main.c',
  'queries.c',
  'random.c',
  'reference/colour.c',
  'reference/geometry.c',
  'reference/pixel.c',
  'reference/plane.c',
  'reference/reference.c',
  'values.c',
  dependencies: test_devices_dep,
)

# In parts that can run side by side, since a GPU's kernels take long to compile.
parts = 'colours geometry large queries random reading schedules values writing'
foreach part : parts.split()
  test('conformance-' + part, conformance, args: ['-r', '/' + part], timeout: 300)
endforeach
