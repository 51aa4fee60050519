test(
  'limits',
  executable(
    'test-limits',
    ['accepted.c', 'chains.c', 'draw.c', 'files.c', 'main.c', 'worst.c'],
    dependencies: [conformance_dep, dependency('zlib')],
  ),
  timeout: 180,
)
