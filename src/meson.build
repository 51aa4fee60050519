fk_sources = []
fk_helpers = [] # Parts that are compiled with flags of their own.
fk_includes = [public_includes, include_directories('.')]
fk_deps = [glib_dep, libm_dep, dependency('threads'), cc.find_library('dl', required: false)]

subdir('chain')
subdir('file')
subdir('ir')
subdir('interpreter')
subdir('format')
subdir('stage')
subdir('ops')
subdir('plan')
subdir('emit')
subdir('backend')
subdir('runtime')
subdir('compose')
subdir('array')
subdir('export')

fk_static = static_library(
  'fkfuse-internal',
  fk_sources,
  link_whole: fk_helpers,
  include_directories: fk_includes,
  dependencies: fk_deps,
  gnu_symbol_visibility: 'hidden',
)

fk_link_args = ['-Wl,--build-id', '-Wl,-z,nodelete']
if is_wheel
  fkfuse_dep = declare_dependency(
    link_with: fk_static,
    include_directories: public_includes,
    dependencies: fk_deps,
    link_args: [fk_link_args, '-Wl,--exclude-libs,ALL'],
  )
  subdir_done()
endif

fk_library = shared_library(
  'fkfuse',
  link_whole: fk_static,
  dependencies: fk_deps,
  link_args: fk_link_args,
  version: meson.project_version(),
  install: true,
)

# The public API alone.
fkfuse_dep = declare_dependency(
  link_with: fk_library,
  include_directories: public_includes,
  dependencies: glib_dep,
)

# Everything, for the tests of the library's insides.
fkfuse_internal_dep = declare_dependency(
  link_with: fk_static,
  include_directories: fk_includes,
  dependencies: fk_deps,
  link_args: ['-Wl,--build-id'],
)

import('pkgconfig').generate(
  fk_library,
  description: 'Chains of image ops, compiled at run time into fused kernels',
  requires: 'glib-2.0',
  extra_cflags: '-I${headers}',
  variables: 'headers=${includedir}',
  uninstalled_variables: 'headers=${srcdir}/include',
)

subdir('tool')
