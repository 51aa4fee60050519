# The package is whole in the build folder too, and works with any Python from 3.10.
python_folder = meson.project_build_root() / 'gst/python'
python = import('python').find_installation(required: false)
package_dir = python.found() ? python.get_install_dir(pure: false) / 'fkfuse' : ''

foreach file : ['__init__.py', '_geometry.py', '_native.py', '_tensor.py', 'py.typed']
  configure_file(input: file, output: file, copy: true, install_dir: package_dir)
endforeach

python_glue = shared_module(
  'capsule',
  'capsule.c',
  name_prefix: '_',
  include_directories: handoff_includes,
  dependencies: handoff_dep,
  gnu_symbol_visibility: 'hidden',
  install: python.found(),
  install_dir: package_dir,
  install_rpath: get_option('prefix') / get_option('libdir'),
)
