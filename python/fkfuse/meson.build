# The package is whole in the build folder too, and works with any Python from 3.10.
python = import('python').find_installation(required: is_wheel)
site_dir = ''
package_dir = ''
if python.found()
  # On Debian, older Mesons pick a folder under /usr/local that Python does not search.
  site_dir = python.get_install_dir(pure: false)
  searched = run_command(python, '-c', 'import site; print(*site.getsitepackages())', check: true)
  is_open = get_option('python.platlibdir') == '' and not is_wheel
  searched = is_open ? searched.stdout().split() : []
  foreach folder : searched
    if folder.startswith(get_option('prefix') / 'lib')
      site_dir = folder
      break
    endif
  endforeach
  package_dir = site_dir / 'fkfuse'
endif

python_files = [
  '__init__.py',
  '__main__.py',
  '_arrays.py',
  '_boxes.py',
  '_chain.py',
  '_compilers.py',
  '_core.pyi',
  '_decoded.py',
  '_decoder.py',
  '_detect.py',
  '_detection.py',
  '_devices.py',
  '_geometry.py',
  '_gstreamer.py',
  '_meta.py',
  '_native.py',
  '_pictures.py',
  '_pipeline.py',
  '_programs.py',
  '_results.py',
  '_sampling.py',
  '_tensor.py',
  '_variants.py',
  '_video.py',
  'py.typed',
]
foreach file : python_files
  configure_file(input: file, output: file, copy: true, install_dir: package_dir)
endforeach
subdir('processors')

# One build of the extension serves every Python from 3.10, whichever one's headers it has.
python_dep = python.found() ? python.dependency(required: is_wheel) : dependency('', required: false)
python_module = []
if python_dep.found() and cc.check_header('Python.h', dependencies: python_dep, required: is_wheel)
  python_module = shared_module(
    '_core',
    core_sources,
    name_prefix: '',
    name_suffix: 'abi3.so',
    include_directories: include_directories('../../gst/handoff'), # For dlpack.h.
    dependencies: [
      fkfuse_dep,
      cc.find_library('dl', required: false),
      python_dep.partial_dependency(compile_args: true, includes: true).as_system(),
    ],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: package_dir,
    install_rpath: rpath,
  )
else
  warning('The Python package is left out: it needs the headers of Python 3.10 or later.')
endif
