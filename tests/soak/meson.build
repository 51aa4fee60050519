stream_sources = files('camera.c', 'contexts.c', 'scene.c', 'fake-gpu.c', 'stream.c')

# The plugin binds to the program's own copy of the library, whose calls the tests can then watch.
stream_dep = declare_dependency(
  sources: stream_sources,
  include_directories: include_directories('.', '../element', '../runtime'),
  link_whole: fk_static,
  link_with: fixture,
  link_args: '-Wl,--wrap=fk_gpu_launch,--wrap=fk_gpu_load,--wrap=fk_gpu_unload',
  dependencies: [test_devices_dep, fixture_deps, gst_base_dep, gst_cuda_dep],
)

soak_sources = ['chaos.c', 'leak-check.c', 'driver-counts.c', 'main.c']
if get_option('b_sanitize').contains('thread')
  soak_sources += 'races.c'
endif
test_soak = executable(
  'test-soak',
  soak_sources,
  dependencies: stream_dep,
  export_dynamic: true,
)

# Memory that allocators keep for each thread would count as in use.
soak_env = {'G_SLICE': 'always-malloc', 'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'}

foreach part : ['changes', 'chaos', 'contexts', 'crowd', 'starts']
  test(
    'soak-' + part,
    test_soak,
    args: ['-k', '-r', '/' + part],
    env: soak_env,
    depends: fk_plugin,
    protocol: 'tap',
    timeout: 180,
  )
endforeach

test(
  'fake-soak',
  test_soak,
  args: ['-k', '-r', '/changes', '-r', '/chaos', '-r', '/contexts', '-r', '/starts'],
  env: soak_env + {'FK_TEST_DOUBLE': '1', 'FK_TEST_BACKENDS': 'ptx', 'FK_TEST_LENGTH': '1'},
  depends: [fk_plugin, fake_cuda],
  protocol: 'tap',
  timeout: 180,
)
