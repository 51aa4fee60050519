fk_sources += files('access.c', 'colour.c', 'matrix.c', 'orientation.c', 'primaries.c', 'shape-text.c', 'shape.c', 'table.c', 'tone.c', 'transfer.c', 'type.c')
