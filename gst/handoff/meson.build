handoff_library = shared_library(
  'fkfuse-gst',
  files('detect.c', 'export.c', 'geometry.c', 'measures.c', 'tensor.c'),
  files(have_gst_cuda ? 'cuda.c' : 'no-cuda.c'),
  dependencies: [fkfuse_dep, gst_dep, gst_cuda_dep, libm_dep, cc.find_library('dl', required: false)],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: rpath,
)

handoff_dep = declare_dependency(link_with: handoff_library, dependencies: [fkfuse_dep, gst_dep])
handoff_includes = include_directories('.')

import('pkgconfig').generate(
  libraries: ['-L${libraries}', '-lfkfuse-gst'],
  name: 'fkfuse-gst',
  description: 'The tensors and geometry in the buffers of the fkfuse element',
  requires: ['fkfuse', 'gstreamer-1.0'],
  variables: 'libraries=${libdir}',
  uninstalled_variables: 'libraries=${prefix}/gst/handoff',
)
