test_mirror_dep = declare_dependency(
  sources: files('mirror.c'),
  include_directories: include_directories('.'),
  dependencies: test_frame_dep,
)

test(
  'runtime',
  executable(
    'test-runtime',
    ['cache.c', 'disk-cache.c', 'nvrtc.c', 'pool.c', 'runtime.c', 'trial.c'],
    dependencies: test_mirror_dep,
  ),
  timeout: 90,
)

test(
  'runtime-jit',
  executable('test-jit', ['jit.c', 'trial.c'], dependencies: test_mirror_dep),
  timeout: 180,
)

# Once it is loaded, its soname makes it the answer to a request for the driver.
fake_cuda = shared_module(
  'cuda-fake',
  ['fake-driver.c', 'fake-globals.c', 'fake-gstreamer.c', 'fake-nvrtc.c', 'fake-work.c'],
  include_directories: fk_includes,
  dependencies: glib_dep,
  link_args: '-Wl,-soname,libcuda.so.1',
)

configure_file(input: 'version-1.ptx', output: 'version-1.ptx', copy: true)

test_gpu = executable(
  'test-gpu',
  ['gpu-batch.c', 'gpu-fake.c', 'gpu-files.c', 'gpu-ptx.c', 'gpu.c', 'trial.c'],
  dependencies: [test_mirror_dep, test_temp_dir_dep],
)
test('runtime-gpu', test_gpu, timeout: 180)
test('runtime-fake', test_gpu, args: ['--fake', fake_cuda.full_path()], depends: fake_cuda, timeout: 90)
