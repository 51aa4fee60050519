conformance_checks = static_library(
  'conformance-checks',
  'check.c',
  'general.c',
  'inputs.c',
  'reference/colour.c',
  'reference/composite.c',
  'reference/contrast.c',
  'reference/expr.c',
  'reference/geometry.c',
  'reference/grading.c',
  'reference/light.c',
  'reference/neighbourhood.c',
  'reference/pixel.c',
  'reference/plane.c',
  'reference/reference.c',
  'reference/warp.c',
  'runner.c',
  dependencies: test_devices_dep.partial_dependency(includes: true, compile_args: true),
)
conformance_dep = declare_dependency(
  link_with: conformance_checks,
  include_directories: include_directories('.'),
  dependencies: test_devices_dep,
)

conformance = executable(
  'test-conformance',
  'alpha.c',
  'boxes.c',
  'canvases.c',
  'claims.c',
  'colours.c',
  'cutouts.c',
  'expressions.c',
  'fields.c',
  'filters.c',
  'geometry.c',
  'gpu-code.c',
  'history.c',
  'items.c',
  'large.c',
  'libraries.c',
  'levels.c',
  'live.c',
  'main.c',
  'many.c',
  'meanings.c',
  'mixes.c',
  'orientations.c',
  'planes.c',
  'planner.c',
  'products.c',
  'queries.c',
  'random.c',
  'redact.c',
  'shared-tables.c',
  'search.c',
  'state.c',
  'statistics.c',
  'taps.c',
  'tensors.c',
  'tiles.c',
  'values.c',
  'windows.c',
  'zooms.c',
  dependencies: [conformance_dep, test_temp_dir_dep],
)

# In parts that can run side by side, since a GPU's kernels take long to compile.
parts = 'colours geometry gpu-code large queries random reading schedules values writing'
parts += ' expressions live neighbourhoods planes planner warps windows'
parts += ' zooms products search shared-tables state statistics'
parts += ' canvases cutouts history items levels many mixes redact taps tensors tiles'
parts += ' boxes claims general libraries meanings orientations'
foreach part : parts.split()
  test(
    'conformance-' + part,
    conformance,
    args: ['-r', '/' + part],
    workdir: meson.project_source_root(), # The ops' examples name files from there.
    timeout: 300,
  )
endforeach
