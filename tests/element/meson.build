gst_check_dep = dependency('gstreamer-check-1.0', version: '>= 1.20')
rig_deps = [fkfuse_dep, gst_check_dep, gst_video_dep, libm_dep]
rig = static_library('rig', 'hub.c', 'rig.c', dependencies: rig_deps)

# The tests look for these, and for the plugin, beside themselves.
foreach file : ['cases.ini', 'pattern.h264']
  configure_file(input: file, output: file, copy: true)
endforeach

gst_controller_dep = dependency('gstreamer-controller-1.0', version: '>= 1.20')
extra_deps = {
  'batches': [handoff_dep, gst_analytics_dep],
  'cuda': [gst_cuda_dep],
  'join-batch': [gst_controller_dep],
  'kernel': [test_temp_dir_dep],
  'values': [gst_controller_dep],
}
element_tests = {}
foreach name : [
  'batches',
  'cases',
  'changes',
  'cuda',
  'join-batch',
  'join-cuda',
  'join-mix',
  'kernel',
  'memory',
  'metas',
  'negotiation',
  'properties',
  'taps',
  'values',
]
  program = executable(
    'test-' + name,
    name + '.c',
    link_with: rig,
    dependencies: rig_deps + extra_deps.get(name, []),
  )
  element_tests += {name: program}
  test('element-' + name, program, depends: fk_plugin, protocol: 'tap', timeout: 180)
endforeach
