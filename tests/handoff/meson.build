foreach name, source : {'handoff': 'test-handoff', 'handoff-streams': 'test-streams'}
  program = executable(
    source,
    source + '.c',
    include_directories: handoff_includes,
    dependencies: [handoff_dep, gst_video_dep, gst_cuda_dep, cc.find_library('dl', required: false)],
  )
  test(name, program, protocol: 'tap')
endforeach
