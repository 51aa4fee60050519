nvmm_includes = include_directories('../../gst')

# Once it is loaded, its soname makes it the answer to a request for DeepStream's library.
fake_surfaces = shared_module(
  'nvbufsurface-fake',
  'fake-library.c',
  include_directories: nvmm_includes,
  dependencies: [glib_dep, cc.find_library('dl', required: false)],
  link_args: '-Wl,-soname,libnvbufsurface.so',
)

test_nvmm = executable(
  'test-nvmm',
  ['main.c', 'surfaces.c', '../soak/fake-gpu.c'],
  include_directories: [nvmm_includes, include_directories('../element', '../runtime', '../soak')],
  link_whole: fk_static,
  link_with: [fixture, handoff_library],
  link_args: '-Wl,--wrap=fk_gpu_launch,--wrap=fk_gpu_load,--wrap=fk_gpu_unload',
  dependencies: [test_devices_dep, test_mirror_dep, fixture_deps],
  export_dynamic: true,
)

nvmm_needs = [fk_plugin, fake_cuda, fake_surfaces]
test('nvmm-gpu', test_nvmm, depends: nvmm_needs, protocol: 'tap', timeout: 180)
test(
  'nvmm-fake',
  test_nvmm,
  env: {'FK_TEST_DOUBLE': '1', 'FK_TEST_BACKENDS': 'ptx'},
  depends: nvmm_needs,
  protocol: 'tap',
  timeout: 180,
)
