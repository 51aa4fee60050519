foreach name : ['functions', 'optimiser', 'primitives']
  test(
    'ir-' + name,
    executable('test-' + name, name + '.c', 'formulas.c', 'harness.c', dependencies: test_devices_dep),
    timeout: 180,
  )
endforeach
