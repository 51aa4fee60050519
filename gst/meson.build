gst_dep = dependency('gstreamer-1.0', version: '>= 1.20')
gst_base_dep = dependency('gstreamer-base-1.0', version: '>= 1.20')
gst_video_dep = dependency('gstreamer-video-1.0', version: '>= 1.20')

# gst_cuda_dep is libgstcuda with the CUDA headers, and defines FK_HAVE_GST_CUDA. Where something is
# missing, it defines only FK_GST_CUDA_LACKS, a text that says what.
gst_cuda_lacks = ''
libgstcuda_dep = dependency('gstreamer-cuda-1.0', version: '>= 1.24', required: false)
if not libgstcuda_dep.found()
  gst_cuda_lacks = 'libgstcuda 1.24 or later, from gst-plugins-bad'
else
  cuda_args = ['-DGST_USE_UNSTABLE_API']
  foreach root : ['/usr/local/cuda', '/opt/cuda']
    if import('fs').exists(root / 'include/cuda.h')
      cuda_args += '-isystem' + root / 'include'
      break
    endif
  endforeach
  if not cc.has_header('cuda.h', args: cuda_args)
    gst_cuda_lacks = 'cuda.h, from the CUDA toolkit (set CPATH to its folder)'
  elif not cc.check_header('gst/cuda/gstcuda.h', args: cuda_args, dependencies: libgstcuda_dep)
    gst_cuda_lacks = 'cudaGL.h or GL/gl.h, which the headers of libgstcuda include'
  endif
endif

have_gst_cuda = gst_cuda_lacks == ''
if have_gst_cuda
  gst_cuda_dep = declare_dependency(
    dependencies: libgstcuda_dep,
    compile_args: cuda_args + '-DFK_HAVE_GST_CUDA',
  )
else
  gst_cuda_dep = declare_dependency(compile_args: '-DFK_GST_CUDA_LACKS="@0@"'.format(gst_cuda_lacks))
endif
summary('memory:CUDAMemory', have_gst_cuda ? 'yes' : 'no: it needs ' + gst_cuda_lacks)

libgstanalytics_dep = dependency('gstreamer-analytics-1.0', required: false)
gst_analytics_dep = declare_dependency(
  dependencies: libgstanalytics_dep,
  compile_args: libgstanalytics_dep.found() ? ['-DFK_HAVE_GST_ANALYTICS', '-DGST_USE_UNSTABLE_API'] : [],
)
summary('analytics detections', libgstanalytics_dep.found() ? 'yes' : 'no: they need GStreamer 1.24')

fk_plugin_deps = [
  fkfuse_dep,
  gst_dep,
  gst_analytics_dep,
  gst_base_dep,
  gst_video_dep,
  gst_cuda_dep,
  libm_dep,
  cc.find_library('dl', required: false),
]

fk_plugin = shared_module(
  'gstfkfuse',
  'allocator.c',
  'caps.c',
  'choose.c',
  'core.c',
  'cuda-api.c',
  'engine.c',
  'fields.c',
  'fixate.c',
  'fuse-caps.c',
  'fuse-live.c',
  'fuse-run.c',
  'fuse-stream.c',
  'fuse-taps.c',
  'fuse.c',
  'geometry.c',
  'input.c',
  'items.c',
  'join/batch.c',
  'join/join.c',
  'join/live.c',
  'join/mix.c',
  'join/pad.c',
  'join/rounds.c',
  'join/setup.c',
  'join/stream.c',
  'launcher.c',
  'live.c',
  'mapping.c',
  'media.c',
  'metas.c',
  'outlet.c',
  'output.c',
  'past.c',
  'plugin.c',
  'pool.c',
  'program.c',
  'properties.c',
  'regions.c',
  'reporter.c',
  'requests.c',
  'unreadable.c',
  'window.c',
  c_args: ['-DPACKAGE="fkfuse"', '-DFK_VERSION="@0@"'.format(meson.project_version())],
  dependencies: fk_plugin_deps,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: rpath,
)

subdir('handoff')
