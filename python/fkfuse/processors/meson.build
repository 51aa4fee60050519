processor_files = [
  '__init__.py',
  '_base.py',
  '_configs.py',
  '_inputs.py',
  '_job.py',
  '_load.py',
  '_ops.py',
  '_pictures.py',
  '_transforms.py',
  '_videos.py',
]
foreach file : processor_files
  configure_file(
    input: file,
    output: file,
    copy: true,
    install_dir: package_dir == '' ? '' : package_dir / 'processors',
  )
endforeach
