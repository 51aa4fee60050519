foreach name : ['node', 'params', 'syntax']
  test('chain-' + name, executable('test-' + name, name + '.c', dependencies: fkfuse_internal_dep))
endforeach
