/* What rings.py means in compiled modules. Its state is static, so only the core may use it.
 *
 * Rings own nothing. One array owns every adopted object, and whenever it is full it lets go of
 * those that are in no ring and have no other owner. */
#ifndef TUNGSTEN_RINGS_H
#define TUNGSTEN_RINGS_H

#include <Python.h>
#include <stdint.h>
#include <stdlib.h>

#include "tungsten/runtime/native.h"

#define TG_LEAST_ADOPTED 1024

typedef struct tg_ring {
    struct tg_ring *previous, *next;
    int64_t count;
    void *slots[];
} tg_ring;

static tg_ring *tg_rings;
static PyObject **tg_adopted;
static int64_t tg_adopted_count, tg_adopted_room;

static inline void tg_free_ring(PyObject *capsule) {
    tg_ring *ring = PyCapsule_GetPointer(capsule, NULL);
    *(ring->previous ? &ring->previous->next : &tg_rings) = ring->next;
    if (ring->next) ring->next->previous = ring->previous;
    free(ring);
}

static inline void **tg_new_ring(PyObject *owner, int64_t count) {
    tg_ring *ring = malloc(sizeof(tg_ring) + count * sizeof(void *));
    if (!ring) return (void **)PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(ring, NULL, tg_free_ring);
    if (!capsule) {
        free(ring);
        return NULL;
    }
    ring->previous = NULL, ring->next = tg_rings, ring->count = count;
    for (int64_t slot = 0; slot < count; slot++) ring->slots[slot] = Py_None;
    if (tg_rings) tg_rings->previous = ring;
    tg_rings = ring;
    int failed = PyList_Append(owner, capsule);
    Py_DECREF(capsule);
    return failed ? NULL : ring->slots;
}

/* Frees what it can, and leaves room in proportion to its own work. */
static inline int tg_collect(void) {
    int64_t slots = 0, kept = 0;
    for (tg_ring *ring = tg_rings; ring; slots += ring->count, ring = ring->next)
        for (int64_t slot = 0; slot < ring->count; slot++) Py_INCREF(ring->slots[slot]);
    /* Newest first, since an object may be the last owner of an older one. */
    for (int64_t n = tg_adopted_count - 1; n >= 0; n--)
        if (Py_REFCNT(tg_adopted[n]) == 1) Py_CLEAR(tg_adopted[n]);
    for (tg_ring *ring = tg_rings; ring; ring = ring->next)
        for (int64_t slot = 0; slot < ring->count; slot++) Py_DECREF(ring->slots[slot]);
    for (int64_t n = 0; n < tg_adopted_count; n++)
        if (tg_adopted[n]) tg_adopted[kept++] = tg_adopted[n];
    tg_adopted_count = kept;

    int64_t room = 2 * kept + slots / 4 + TG_LEAST_ADOPTED;
    PyObject **grown = realloc(tg_adopted, room * sizeof(PyObject *));
    if (!grown) return PyErr_NoMemory(), -1;
    tg_adopted = grown, tg_adopted_room = room;
    return 0;
}

static inline int tg_adopt(PyObject *value) {
    if (tg_adopted_count == tg_adopted_room && tg_collect()) return -1;
    tg_adopted[tg_adopted_count++] = Py_NewRef(value);
    return 0;
}

#define tg_new_table(owner, count) ((void **)tg_allocate(owner, count, sizeof(void *)))
#define tg_ring_store(ring, position, value) ((void)((ring)[position] = (value)))
#define tg_ring_load(ring, position) ((ring)[position])
#define tg_ring_holds(ring, position, value) ((ring)[position] == (void *)(value))

#endif
