executable('bench-kernel', 'floor.c', 'job.c', 'kernel.c', 'rig.c', dependencies: test_mirror_dep)
executable('bench-pipeline', 'pipeline.c', dependencies: [gst_base_dep, gst_video_dep])
executable('bench-streams', 'streams.c', dependencies: gst_dep)
