fk_sources += files('shape.c', 'table.c')
