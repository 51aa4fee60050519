core_sources = files(
  'core/call.c',
  'core/capsule.c',
  'core/core.c',
  'core/inputs.c',
  'core/module.c',
  'core/outputs.c',
  'core/picture.c',
  'core/raw.c',
  'core/result.c',
  'core/view.c',
)

subdir('fkfuse')

# In a build folder the package is also found under gst/python, beside the plugin.
if not is_wheel
  run_command(
    'sh',
    '-c',
    'rm -rf "$0" && ln -s ../python "$0"',
    meson.project_build_root() / 'gst/python',
    check: true,
  )
endif
