executable('bench-kernel', 'floor.c', 'job.c', 'kernel.c', 'rig.c', dependencies: test_mirror_dep, link_args: '-Wl,--unresolved-symbols=ignore-all')
executable('bench-pipeline', 'pipeline.c', dependencies: [gst_base_dep, gst_video_dep])
