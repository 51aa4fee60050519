test_faults = executable(
  'test-faults',
  ['cache.c', 'child.c', 'driver.c', 'main.c'],
  dependencies: stream_dep,
  link_args: '-Wl,--wrap=write',
  export_dynamic: true,
)

foreach part : ['cache', 'driver']
  test(
    'faults-' + part,
    test_faults,
    args: ['-r', '/' + part],
    depends: [fk_plugin, fake_cuda],
    protocol: 'tap',
    timeout: 180,
  )
endforeach
