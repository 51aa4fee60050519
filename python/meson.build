subdir('fkfuse')

# In a build folder the package is also found under gst/python, beside the plugin.
run_command(
  'sh',
  '-c',
  'rm -rf "$0" && ln -s ../python "$0"',
  meson.project_build_root() / 'gst/python',
  check: true,
)
