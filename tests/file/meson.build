test('file', executable('test-file', 'cube.c', 'image.c', 'main.c', dependencies: fkfuse_internal_dep))
