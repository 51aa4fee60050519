# The package is whole in the build folder too, and works with any Python from 3.10.
python = import('python').find_installation(required: false)
site_dir = ''
package_dir = ''
if python.found()
  # On Debian, older Mesons pick a folder under /usr/local that Python does not search.
  site_dir = python.get_install_dir(pure: false)
  searched = run_command(python, '-c', 'import site; print(*site.getsitepackages())', check: true)
  searched = get_option('python.platlibdir') == '' ? searched.stdout().split() : []
  foreach folder : searched
    if folder.startswith(get_option('prefix') / 'lib')
      site_dir = folder
      break
    endif
  endforeach
  package_dir = site_dir / 'fkfuse'
endif

foreach file : ['__init__.py', '_geometry.py', '_native.py', '_tensor.py', 'py.typed']
  configure_file(input: file, output: file, copy: true, install_dir: package_dir)
endforeach

python_module = shared_module(
  'capsule',
  'capsule.c',
  name_prefix: '_',
  include_directories: handoff_includes,
  dependencies: handoff_dep,
  gnu_symbol_visibility: 'hidden',
  install: python.found(),
  install_dir: package_dir,
  install_rpath: rpath,
)
