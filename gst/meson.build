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
  'caps/attached.c',
  'caps/choose.c',
  'caps/fixate.c',
  'caps/groups.c',
  'caps/open.c',
  'caps/overlays.c',
  'caps/parse.c',
  'caps/refusal.c',
  'elements/admission.c',
  'elements/aggregator-pad.c',
  'elements/aggregator.c',
  'elements/batch.c',
  'elements/cadence.c',
  'elements/fuse.c',
  'elements/mix.c',
  'elements/plugin.c',
  'elements/qos.c',
  'elements/retimer.c',
  'elements/timeline.c',
  'memory/device.c',
  'memory/mapping.c',
  'memory/nvmm.c',
  'memory/pool.c',
  'memory/registry.c',
  'memory/stream-sync.c',
  'memory/system.c',
  'meta/analytics.c',
  'meta/attached.c',
  'meta/carry.c',
  'meta/detections.c',
  'meta/fields.c',
  'meta/format.c',
  'meta/frame-log.c',
  'meta/geometry.c',
  'meta/numbers.c',
  'meta/orientation.c',
  'meta/overlays.c',
  'meta/regions.c',
  'meta/view.c',
  'run/bind.c',
  'run/changes.c',
  'run/compose.c',
  'run/layers.c',
  'run/detect.c',
  'run/detectors.c',
  'run/input.c',
  'run/kernel-cache.c',
  'run/launch.c',
  'run/leave-out.c',
  'run/measures.c',
  'run/negotiate.c',
  'run/output.c',
  'run/process.c',
  'run/properties.c',
  'run/queries.c',
  'run/reporter.c',
  'run/requests.c',
  'run/runner.c',
  'run/settings.c',
  'run/setup.c',
  'run/split.c',
  'run/update.c',
  have_gst_cuda ? ['memory/cuda-unpadded.c', 'memory/cuda.c'] : [],
  c_args: ['-DPACKAGE="fkfuse"', '-DFK_VERSION="@0@"'.format(meson.project_version())],
  dependencies: fk_plugin_deps,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: rpath,
)

subdir('handoff')
