executable(
  'bench-kernel',
  [
    'clock.c',
    'draw.c',
    'files.c',
    'floor.c',
    'harness.c',
    'job.c',
    'kernel.c',
    'scores.c',
    'sweep.c',
    'variants.c',
  ],
  dependencies: [test_mirror_dep, dependency('libpng')],
)
executable(
  'bench-pipeline',
  ['memory.c', 'pipeline.c', 'source.c'],
  dependencies: [gst_base_dep, gst_video_dep, dependency('gmodule-no-export-2.0')],
)
executable('bench-changes', ['changes.c', 'source.c'], dependencies: [gst_base_dep, gst_video_dep])
executable('bench-sizes', 'sizes.c', dependencies: test_mirror_dep)
