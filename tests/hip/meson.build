# It has the runtime's name, since the back end looks for that beside hipRTC.
fake_hip = shared_module(
  'amdhip64',
  ['fake-hiprtc.c', 'fake-runtime.c', '../common/host-compiler.c'],
  name_suffix: 'so.6',
  include_directories: [fk_includes, '../common'],
  dependencies: [glib_dep, cc.find_library('dl', required: false)],
)
configure_file(input: '../export/user/hip/block.h', output: 'block.h', copy: true)
on_fake_hip = {'FK_HIPRTC': fake_hip.full_path(), 'FK_TEST_BACKENDS': 'hip'}

test(
  'hip-fake',
  executable('test-hip', ['backend.c', '../runtime/trial.c'],
    include_directories: '../runtime',
    dependencies: test_devices_dep,
  ),
  env: on_fake_hip,
  depends: fake_hip,
  timeout: 90,
)

test(
  'hip-hiprtc',
  executable('test-hiprtc', 'hiprtc.c', include_directories: '../runtime', dependencies: conformance_dep),
  workdir: meson.project_source_root(),
  timeout: 180,
)

# The suites that walk the back ends, on the fake and in plain C. These compile without
# optimising, but for the primitives, where a compiler is given every chance to contract.
strict = '-O2 -march=native -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error'
foreach name, env : {'hip': on_fake_hip, 'c': {'FK_TEST_BACKENDS': 'c'}}
  test(
    'dialect-@0@-primitives'.format(name),
    test_primitives,
    args: ['-r', '/primitives/edge-values'],
    env: env + {'FK_TEST_CFLAGS': strict + ' -std=' + (name == 'c' ? 'gnu11' : 'gnu++17')},
    depends: fake_hip,
  )
  foreach part : ['values/example', 'reading', 'writing', 'many']
    test(
      'dialect-@0@-@1@'.format(name, part.split('/')[0]),
      conformance,
      args: ['-r', '/' + part],
      env: env,
      depends: fake_hip,
      workdir: meson.project_source_root(),
      timeout: 180,
    )
  endforeach
endforeach

# Plain C has no interpreter and no general kernels.
foreach name, path : {'interpreter': '/schedules/interpreted', 'general': '/general/ratios', 'state': '/state'}
  test(
    'dialect-hip-' + name,
    conformance,
    args: ['-r', path],
    env: on_fake_hip,
    depends: fake_hip,
    workdir: meson.project_source_root(),
    timeout: 180,
  )
endforeach

# The fake runs each thread block of a list's grid.
test(
  'dialect-hip-lists',
  test_library,
  args: ['-r', '/program/an-uneven-list', '-r', '/program/cameras-share-a-launch'],
  env: on_fake_hip,
  depends: fake_hip,
  workdir: meson.project_source_root(),
  timeout: 180,
)

foreach name, path : {'memory': '/element/hip', 'negotiation': '/element/hip/caps/no-cuda-memory'}
  test(
    'hip-element-' + name,
    element_tests[name],
    args: ['-r', path],
    env: on_fake_hip,
    depends: [fk_plugin, fake_hip],
    protocol: 'tap',
    timeout: 90,
  )
endforeach
