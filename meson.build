project(
  'fkfuse',
  'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')

# Results must not depend on whether the processor can fuse a multiply and an add.
add_project_arguments('-ffp-contract=off', '-D_GNU_SOURCE', language: 'c')
# GLib's and GStreamer's callbacks have fixed signatures.
add_project_arguments('-Wno-unused-parameter', language: 'c')
# The rows of tables leave out the fields that are zero.
add_project_arguments('-Wno-missing-field-initializers', language: 'c')

# A wheel holds the Python package alone, with the library and GLib inside its extension. auditwheel
# would not add GLib, which it takes for a part of every system.
is_wheel = get_option('wheel')
glib_dep = dependency('glib-2.0', version: '>= 2.72', static: is_wheel)
libm_dep = cc.find_library('m', required: false)

public_includes = include_directories('include')

# The installed files find the libraries by themselves, wherever the loader may not look.
libdir = get_option('prefix') / get_option('libdir')
rpath = is_wheel or get_option('prefix') == '/usr' ? '' : libdir

subdir('src')
if is_wheel
  subdir('python')
  subdir_done()
endif

install_subdir('include/fkfuse', install_dir: get_option('includedir'))
subdir('gst')
subdir('python')
subdir('src/package')
subdir('docs')
subdir('tests')
