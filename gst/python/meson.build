subdir('fkfuse')
