gst_check_dep = dependency('gstreamer-check-1.0', version: '>= 1.20')
fixture_deps = [fkfuse_dep, gst_check_dep, gst_video_dep, libm_dep]
fixture = static_library('fixture', 'aggregator-fixture.c', 'fixture.c', dependencies: fixture_deps)

# The tests look for these, and for the plugin, beside themselves.
foreach file : ['cases.ini', 'pattern.h264']
  configure_file(input: file, output: file, copy: true)
endforeach

gst_controller_dep = dependency('gstreamer-controller-1.0', version: '>= 1.20')
extra_deps = {
  'attach': [handoff_dep, gst_analytics_dep],
  'bad-cameras': [test_devices_dep],
  'batches': [handoff_dep, gst_analytics_dep],
  'composition': [gst_analytics_dep, gst_controller_dep, test_temp_dir_dep],
  'cuda': [gst_cuda_dep],
  'fkbatch': [gst_controller_dep],
  'kernel': [test_temp_dir_dep],
  'metas': [gst_analytics_dep],
  'regions': [gst_analytics_dep],
  'state': [handoff_dep],
  'values': [gst_controller_dep],
}
element_tests = {}
foreach name : [
  'attach',
  'bad-cameras',
  'batches',
  'cases',
  'changes',
  'composition',
  'cuda',
  'fields',
  'fkbatch',
  'aggregator-cuda',
  'fkmix',
  'kernel',
  'memory',
  'metas',
  'negotiation',
  'orientation',
  'properties',
  'qos',
  'regions',
  'state',
  'taps',
  'tiers',
  'values',
]
  program = executable(
    'test-' + name,
    name + '.c',
    link_with: fixture,
    dependencies: fixture_deps + extra_deps.get(name, []),
  )
  element_tests += {name: program}
  test('element-' + name, program, depends: fk_plugin, protocol: 'tap', timeout: 180)
endforeach
