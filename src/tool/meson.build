fkc = executable(
  'fkc',
  files(
    'command.c',
    'emit.c',
    'explain.c',
    'frames.c',
    'lists.c',
    'main.c',
    'npy.c',
    'ops.c',
    'outputs.c',
    'progress.c',
    'request.c',
    'run.c',
  ),
  c_args: '-DFKC_VERSION="@0@"'.format(meson.project_version()),
  dependencies: fkfuse_dep,
  install: true,
  install_rpath: rpath,
)

install_man('fkc.1')
