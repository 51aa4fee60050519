fk_sources += files('access.c', 'colour.c', 'shape.c', 'table.c', 'type.c')
