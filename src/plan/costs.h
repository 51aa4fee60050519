/* Every cost and budget that a choice of schedule rests on. Only those under "Arithmetic" change a
 * computed byte.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Costs are in IR instructions unless their name has another unit. This file depends on no other,
 * so that each layer can read it. */
#pragma once

/* ---- What both targets have, with different values. A graph's `costs` are its target's. ---- */

typedef struct FkTargetCosts {
  /* What it costs to store a sample and to load it again; and that for a short source. */
  unsigned round_trip, short_round_trip;
  /* The most that the samples of one block of the output may add up to. */
  unsigned block_budget;
  /* A picture is turned before it is resized if each sample is read more often than this. */
  double least_turned_reuse;
  /* So many neighbouring windows along a row are taken to share their samples. */
  int sharing_columns;
  /* The most taps without a loop: where neighbours have none in common, where they share them, and
   * where the taps need no border. Unrolling lets a CPU load without gathering. */
  int most_unrolled_taps, most_shared_taps, most_bare_taps;
  int most_warped_taps; /* This is the last of those where each tap is a sample of a warp. */
  /* The same for the disc of a bilateral filter, up to FK_MOST_UNROLLED_NEIGHBOURS. */
  int most_unrolled_neighbours;
  /* The instructions in a row that a table lookup is worth. */
  unsigned lookup;
  /* A longer body costs more in registers and in compile time than its cell saves. */
  unsigned longest_body;
} FkTargetCosts;

/* clang-format off */
#define FK_CPU_COSTS {                                                                             \
  .round_trip = 60, .short_round_trip = 60, .block_budget = 2000, .least_turned_reuse = 0.5,       \
  .sharing_columns = 1, .most_unrolled_taps = 32, .most_shared_taps = 255, .most_bare_taps = 20,   \
  .most_warped_taps = 4, .most_unrolled_neighbours = 4, .lookup = 10, .longest_body = 3000 }
#define FK_GPU_COSTS {                                                                             \
  .round_trip = 40, .short_round_trip = 90, .block_budget = 4000, .least_turned_reuse = 1,         \
  .sharing_columns = FK_SHARING_CELL, .most_unrolled_taps = 8, .most_shared_taps = 32,             \
  .most_bare_taps = 32, .most_unrolled_neighbours = FK_MOST_UNROLLED_NEIGHBOURS, .lookup = 12,     \
  .most_warped_taps = 32, .longest_body = 4500 }
/* clang-format on */

/* ---- Whether a stage is computed again for each reader, or kept ---- */

/* Up to this cost a source is short: its reader's body stays small, and the cache is the limit. */
#define FK_SHORT_SOURCE 160
/* A source that costs no more than this is as cheap as memory. */
#define FK_CHEAP_SOURCE 32
/* The most that the taps of one sample may add up to. */
#define FK_TAPS_BUDGET 2000
/* The most loads for one sample, unless they are all of one stage. */
#define FK_MAX_READS 256
/* The most loads for one sample that a CPU's lanes should make with a stride. */
#define FK_MAX_STRIDED_READS 8
/* A resize of two taps keeps its rows if it reads each sample more often than this. */
#define FK_LEAST_KEPT_REUSE 1.5
/* The most weights of a resize that stand in the code, where they repeat. */
#define FK_MOST_CONSTANT_WEIGHTS 32
/* A kept stage that costs more is stored as floats, with no search for a narrower type. */
#define FK_COSTLIEST_TRIAL 4000
/* That trial unrolls up to this many taps, since a loop would hide the range of their sum. */
#define FK_MOST_TRIAL_TAPS 81
/* It samples the kept stages before it, which then make trials of their own. A costly stage
 * recurses further, and so counts for more. */
#define FK_DEEPEST_TRIAL 128
#define FK_TRIAL_COST_PER_DEPTH 256

/* A pass ends where a sample would cost more. That bounds the compiler's time for each op, and the
 * depth that sampling recurses to. */
#define FK_PASS_BUDGET 6000
/* It also ends after so many live numbers, each of which takes a register all along. */
#define FK_MOST_LIVE_VALUES 512
/* A filter of one tap computes nothing, but sampling recurses through several stages for it. */
#define FK_LEAST_FILTER_COST 16
/* What a plane of an overlay adds to a sample, and what blending a layer does. */
#define FK_OVERLAY_COST 40
#define FK_BLEND_COST 12
/* The most that a pass which writes several planes or outputs at once may cost. */
#define FK_COSTLIEST_JOIN 2000

/* ---- Taps ---- */

/* What a tap adds to the cost of its sample, and the cost up to which a sample counts as cheap. */
#define FK_TAP_COST 4
#define FK_CHEAP_TAP_COST 24
/* Past these a loop adds time, which the costs need not know of. */
#define FK_MOST_COUNTED_TAPS 64
/* More taps are a loop even if the schedule asks for no loops. */
#define FK_MOST_FORCED_TAPS 256
/* A CPU gathers a long run that needs no border with so many taps in each iteration. */
#define FK_BARE_TAPS_PER_ITERATION 8
/* The most rows of a frame that a GPU's thread reads for a resize without a loop. */
#define FK_GPU_MOST_UNROLLED_ROWS 24
/* The most taps without a loop in a resize with `like=`. */
#define FK_MOST_UNROLLED_LIBRARY_TAPS 24
/* Its loop takes so many in an iteration, and a second loop half as many. Along x they fill wide
 * loads. */
#define FK_LIBRARY_STEP_ALONG_X 8
#define FK_LIBRARY_STEP_ALONG_Y 4
/* A loop counts as at most so many iterations. A count that only a run knows has a far wider range.
 */
#define FK_MOST_COUNTED_ITERATIONS 1024

/* So many results of a resize share a run of samples, if they have enough taps. They are fewer
 * where they would move on by more samples than the last number. */
#define FK_CPU_BAND_RESULTS 4
#define FK_CPU_LONGEST_BAND_FILTER 12 /* With more taps, half as many results share a run. */
#define FK_GPU_BAND_RESULTS 4
#define FK_FEWEST_BAND_TAPS 3
#define FK_GPU_LONGEST_BAND_STEP 14
/* They are also fewer where so many threads would not be left. */
#define FK_GPU_FEWEST_BANDS 30000
/* A band that computes a warp as it goes has more of both. A filter that reads each sample more
 * often keeps the warp. */
#define FK_GPU_WARPED_BAND_RESULTS 8
#define FK_GPU_LONGEST_WARPED_BAND_STEP 24
#define FK_GPU_MOST_WARPED_BAND_REUSE 3
/* Where weights repeat, so many results or bands at either end may have their own. */
#define FK_GPU_OUTER_WEIGHT_ROWS 4

/* ---- Bodies ---- */

#define FK_LONG_BODY 500
#define FK_LONGEST_FORCED_BODY 6000 /* This is the longest where the schedule names the cell. */
/* A longer edge body takes more time to compile than it will ever take to run. */
#define FK_LONGEST_UNROLLED_EDGE 100
/* An edge body counts as rare if it is longer than this, and has at most this share of a pass. */
#define FK_SHORT_EDGE 160
#define FK_SMALL_EDGE_SHARE 0.02
/* A GPU leaves a border of up to this share of the columns to the edge body. */
#define FK_GPU_MOST_BORDER_SHARE 0.3
/* It also leaves a narrow one out of a body that is lowered to so many instructions. */
#define FK_GPU_LONG_COLOUR_BODY 2200
/* A frame that is not aligned gets code of its own if it has so many bytes. */
#define FK_GPU_LEAST_LOOSE_BYTES 500000
/* What it costs to copy a frame into aligned memory, for each byte and for each plane. */
#define FK_GPU_COPY_COST 45
#define FK_GPU_COPY_START_COST 4e7
/* The most rows that a GPU's thread works on where a frame is not aligned. */
#define FK_MOST_UNALIGNED_ROWS 8
/* Shifting aligned words into place is worth its while if it saves this many loads. */
#define FK_GPU_FEWEST_SAVED_LOADS 3
#define FK_GPU_LONGEST_SHIFTED_BYTES 32
/* The share of the columns that a fast body may leave out at either end; and that share if no load
 * is regular otherwise. */
#define FK_NARROW_MARGIN_SHARE 0.125
#define FK_WIDE_MARGIN_SHARE 0.45
/* More variables than this in one loop cost a thread too many registers. */
#define FK_MOST_FUSED_CARRIES 12

/* ---- Cells and thread blocks. Sizes are in pixels. ---- */

#define FK_WIDEST_CELL 48
/* A cell spans the results after which a resize repeats its weights, if they are at most so many.
 */
#define FK_LONGEST_RESIZE_PERIOD 4
#define FK_GPU_WIDEST_TURNED_CELL 8
/* The rows of a cell whose rows share work. With many reads, twice as many pay. */
#define FK_GPU_SHARING_ROWS 4
#define FK_GPU_MANY_READS 25
/* A phase whose block is no longer does little but wait for memory, so it takes as many rows. */
#define FK_GPU_LONGEST_COPY 24
/* A cell of more pixels than this is halved while its body is longer than a phase of a tiled pass,
 * or a pass that cannot be one, should be. */
#define FK_GPU_SMALL_CELL 8
#define FK_GPU_LONGEST_PHASE 2200
#define FK_GPU_LONGEST_EARLY_PHASE 1000 /* This is for one that writes scratch memory. */
#define FK_GPU_LONGEST_LONE_PASS 3500
/* A shorter body needs few registers and little time. */
#define FK_GPU_SHORT_BODY 400
/* A longer body is limited by its instructions, and not by memory. */
#define FK_GPU_BUSY_BODY 1000
/* With fewer threads than this, a large GPU is better filled by smaller cells. */
#define FK_GPU_ENOUGH_THREADS 100000
/* The threads of a multiprocessor, with 64 registers each, and those that fill a GPU once. */
#define FK_GPU_RESIDENT_THREADS 1024
#define FK_GPU_FEW_THREADS (144 * FK_GPU_RESIDENT_THREADS)
#define FK_GPU_MOST_RESIDENT_BLOCKS 16 /* Every GPU holds so many in a multiprocessor. */
#define FK_GPU_WARP_THREADS 32
#define FK_GPU_BLOCK_THREADS 128
/* Where reads do not follow rows, a squarer block finds more of them in its cache. */
#define FK_GPU_COMPACT_BLOCK_WIDTH 16

/* ---- Tables in a GPU's shared memory ---- */

/* A lookup saves a cycle there, as its address is shorter. The L1 cache also takes a cycle for
 * every so many lines that a table has, and up to so many more than shared memory. */
#define FK_GPU_LINES_PER_LOOKUP_CYCLE 8
#define FK_GPU_MOST_LOOKUP_GAIN 7
/* The most cycles that bank conflicts add to each word of a lookup. */
#define FK_GPU_MOST_CONFLICTS 2
/* Most of a picture's light lies within so many octaves. */
#define FK_BUSY_OCTAVES 12
/* A table must save a thread block so many cycles for each row of the banks that it fills. */
#define FK_GPU_TABLE_ROW_CYCLES 3
/* It must save more for a persistent thread block, unless no other could hold it. */
#define FK_GPU_LARGE_TABLE_ROW_CYCLES 20
/* There is no persistent thread block for less memory, or with that exception for fewer cells. */
#define FK_GPU_LEAST_PERSISTENT_BYTES 24576
#define FK_GPU_LEAST_PERSISTENT_CELLS 1800
/* Without tiles, a thread block that copies more than so many bytes has so many threads. */
#define FK_GPU_SMALL_SHARED_TABLE_BYTES 4096
#define FK_GPU_TABLE_THREADS 256
/* This leaves room for the stores that its warps make together. */
#define FK_GPU_SHARED_TABLE_BYTES 32768

/* ---- Neighbourhood filters ---- */

/* The side of the cell in which neighbouring windows are taken to share their samples. */
#define FK_SHARING_CELL 4
/* On a GPU, a filter that costs more is kept before its chroma is subsampled. */
#define FK_CHEAP_WINDOW 100
/* From this width on, a CPU copies a picture with its border before it filters it. */
#define FK_NARROWEST_COPIED_WINDOW 7
/* It also copies a source that costs more than this, whatever the width. */
#define FK_COSTLIEST_UNCOPIED_SOURCE 17
/* From this length on, a CPU takes an exact sum along x from the prefix sums of its row. */
#define FK_CPU_SHORTEST_SCANNED_RUN 33
/* A longer run of a sum, a minimum or a maximum reads the totals of blocks from memory. */
#define FK_LONGEST_DIRECT_RUN 40
/* A GPU goes further where its cell is twice as long as a block. Along y, that cell pays from the
 * second length on. */
#define FK_GPU_LONGEST_DIRECT_RUN 69
/* The totals of more blocks along y take a frame. Up to here a tile saves that, for a tenth more
 * time. */
#define FK_GPU_MOST_TILED_BLOCKS 7
#define FK_GPU_SHORTEST_DOUBLED_RUN 25
/* The most products that a cell's weighted sums have without a loop: by rule, and where the
 * schedule asks for no loops. */
#define FK_MOST_UNROLLED_PRODUCTS 500
#define FK_MOST_FORCED_PRODUCTS 4000
/* Where each product takes two bytes, this many taps go without a loop. */
#define FK_MOST_UNROLLED_BYTE_TAPS 15
/* From so many taps on, a GPU that multiplies matrices of bytes does so for a filter along y. */
#define FK_GPU_FEWEST_PRODUCT_TAPS 15
/* A thread holds at most so many words of samples for those products at a time. */
#define FK_GPU_MOST_PRODUCT_WORDS 80
/* The most pairs of terms that a cell of a blur in fixed point has without a loop. */
#define FK_GPU_MOST_UNROLLED_PAIRS 200
#define FK_CPU_MOST_UNROLLED_PAIRS 48
/* The edge body of a GPU's filter along y stores at most so many rows. */
#define FK_GPU_TALLEST_EDGE_STRIP 8
/* The most taps that a body which seldom runs has without a loop. */
#define FK_MOST_RARE_TAPS 9
/* The most rows of a block that are added up without a loop. */
#define FK_MOST_UNROLLED_ROWS 16
/* The disc of a bilateral filter that is 9 pixels across has so many neighbours. Each costs so much
 * that a loop adds little to a larger disc on a GPU. */
#define FK_MOST_UNROLLED_NEIGHBOURS 48
#define FK_NEIGHBOUR_COST 22
/* Pairs of 16-bit numbers must leave at most this share of a body's instructions. */
#define FK_PAIRED_SHARE 0.85

/* ---- Statistics ---- */

/* Up to this cost, a statistic and the op that uses it each compute their source. */
#define FK_COSTLIEST_TWICE 80
/* A thread block's copies of its counters: one for each lane, unless they would take more. */
#define FK_GPU_MOST_COUNTER_COPIES 32
#define FK_GPU_COUNTER_BYTES 32768
/* Each thread block clears and adds up those copies, so it is large, and twice as large for an
 * item that fills the GPU. It is narrow, which leaves few threads idle. */
#define FK_GPU_COUNTING_THREADS 512
#define FK_GPU_COUNTING_WIDTH 16
/* The pixels along each side of a block that a GPU counts, and the most blocks in its cell. */
#define FK_GPU_COUNTED_SIDE 4
#define FK_GPU_MOST_COUNTED_BLOCKS 4
/* A further thread on the CPU should count so many blocks for each counter that it must merge. */
#define FK_CPU_BLOCKS_PER_COUNTER 4
/* The most that the samples of a reduction may cost without a loop. */
#define FK_COSTLIEST_UNROLLED_PATCH 800
/* An iteration of a fold loads about so many words, of up to so many points. */
#define FK_FOLDED_WORDS_PER_ITERATION 64
#define FK_MOST_FOLDED_POINTS_PER_ITERATION 16

/* ---- The time to plan and to compile ---- */

/* Planning takes about 2 microseconds for an instruction. A chain past the budget is refused, and
 * one up to the second number is planned so quickly that its memory can be counted exactly. */
#define FK_PLANNING_BUDGET 1500000
#define FK_QUICK_PLANNING 100000
#define FK_PLANNING_STAGE_COST 5
#define FK_PLANNING_PASS_COST 200
#define FK_PLANNING_LONGEST_BODY 6000 /* A costlier pass is mostly loops. */
#define FK_PLANNING_WEIGHTS_PER_INSTRUCTION 16
/* Optimising and fast bodies take most of the time to plan, so of a chain of hundreds of filters
 * only this many instructions get them. */
#define FK_OPTIMISING_BUDGET 120000
/* A body that is lowered to more than this gets no cells. Only one vast expression is longer, and
 * each time that it is built takes seconds. */
#define FK_LONGEST_IN_CELLS 36000
#define FK_LONGEST_OPTIMISED 300000
/* The ranges of a body's loop variables are followed through so many instructions. */
#define FK_CARRY_RANGE_BUDGET 50000
/* A plan of more passes, or one whose tiles would take more instructions to try, keeps frames. */
#define FK_MOST_FUSED_PASSES 256
#define FK_FUSION_BUDGET 1e8
/* NVRTC compiles a few thousand instructions in a second. */
#define FK_NVRTC_BUDGET 24000
#define FK_NVRTC_KERNEL_COST 100
/* A root or a division counts as so many instructions. Rounding them correctly takes a branch and a
 * call. */
#define FK_NVRTC_ROOT_COST 20
/* The minimum or maximum of two floats may take a comparison and a selection. */
#define FK_NVRTC_EXTREME_COST 2
/* A load compiles more slowly among many. It costs one instruction more for every so many loads in
 * its body, up to the second number. */
#define FK_NVRTC_LOADS_PER_SURCHARGE 40
#define FK_NVRTC_MOST_SURCHARGE 8
/* The driver sets the interpreter's registers aside for every thread that a GPU can hold. On a
 * large one, so many take a gigabyte. */
#define FK_MOST_INTERPRETED_REGISTERS 1024
/* An interpreter with so many serves nearly all quick plans, and fits the stack that a driver sets
 * aside for each thread anyway. */
#define FK_QUICK_INTERPRETED_REGISTERS 192

/* ---- Cells on the CPU ---- */

/* The rows of a cell whose rows share their loads. */
#define FK_CPU_SHARING_ROWS 4
/* A costlier block gains little from a taller cell. */
#define FK_CPU_COSTLY_BLOCK 300
/* The most rows that share the columns and weights of a resize, and what they may cost apart. */
#define FK_CPU_MOST_GATHERING_ROWS 8
#define FK_CPU_LONGEST_GATHERING_CELL 900
/* Rows of scratch memory that are a multiple of the first number get a line more. */
#define FK_CPU_ALIASING_BYTES 1024
#define FK_CPU_LINE_BYTES 64
/* Rows of a tensor often fall on one set of the cache, which holds so many. */
#define FK_CPU_MOST_STREAMS 12
/* The rows that a turned cell may have for the sake of its loads; and the blocks that it may have
 * for the sake of the cache, with what they may cost apart. */
#define FK_CPU_MOST_TURNED_ROWS 8
#define FK_CPU_MOST_TURNED_BLOCKS 16
#define FK_CPU_LONGEST_TURNED_CELL 520
/* A sample that gathers more than this is kept before a turn, or before it is averaged. */
#define FK_CPU_MOST_REPEATED_GATHERS 4
/* A costlier pixel is kept before chroma is averaged over it and those of the next block. */
#define FK_CPU_COSTLIEST_RESITED 80

/* ---- Vector code from LLVM ---- */

/* In instructions on vectors of 32-bit lanes: to make a value narrow or wide, and to load one with
 * a stride or lane by lane. */
#define FK_CPU_COST_OF_PACKING 3.0
#define FK_CPU_COST_OF_WIDENING 2.0
#define FK_CPU_COST_OF_STRIDE 2.0
#define FK_CPU_COST_OF_GATHER 16.0
/* A body with so many loads of floats that are transposed keeps to one vector, and to its order. */
#define FK_CPU_MANY_TRANSPOSED_LOADS 6
/* Words that are spread over more registers than this are loaded in fours and transposed. */
#define FK_CPU_MOST_PERMUTED_REGISTERS 5
/* So many loads of neighbouring words are taken from shared registers, if all the rows that are
 * read at once need no more than the second number. */
#define FK_CPU_FEWEST_SHIFTED_LOADS 3
#define FK_CPU_MOST_SHIFTED_REGISTERS 14
/* Bytes are taken in that way if a body has at most so many instructions for each load. */
#define FK_CPU_MOST_WORK_PER_SHIFTED_LOAD 1.5
/* Lanes that lie in several rows are gathered if those would take more registers than this. */
#define FK_CPU_MOST_SLANTED_REGISTERS 6
/* To interleave a value of 16 bits with others, for a store. */
#define FK_CPU_COST_OF_INTERLEAVING 1.0
/* With AVX2, looking a byte up in registers costs this much. */
#define FK_CPU_COST_OF_AVX2_LOOKUP 7
#define FK_CPU_COST_OF_VBMI_LOOKUP 1
#define FK_CPU_COST_OF_NEON_LOOKUP 4
/* A sum of fewer bytes has cheaper forms than products in pairs. */
#define FK_CPU_FEWEST_PAIRED_BYTES 3
/* Beyond this many times a body's work and so many nodes more, no width of lanes makes up for what
 * its samples shared before they were folded into lanes. */
#define FK_CPU_MOST_REROLLED_GROWTH 6
#define FK_CPU_FREE_REROLLED_NODES 32
/* A loop counts as at most this many iterations. */
#define FK_CPU_USUAL_ITERATIONS 64
/* In cycles: that of an instruction on floats, and that of a path which a processor overlaps with
 * other work by itself. */
#define FK_CPU_LATENCY 4
#define FK_CPU_HIDDEN_LATENCY 120
#define FK_CPU_INSTRUCTIONS_PER_CYCLE 3
#define FK_CPU_LOOKAHEAD 1024 /* So many instructions are searched for one that need not wait. */
#define FK_CPU_SHORT_CHAIN 34 /* A processor overlaps chains of so many cycles by itself. */
/* Further vectors in an iteration are worth their compile time up to these many instructions in
 * all: always, where they fill narrow registers, and where the processor would else wait. */
#define FK_CPU_CHEAP_ITERATION 400
#define FK_CPU_LONGEST_NARROW_ITERATION 1000
#define FK_CPU_LONGEST_ITERATION 2400
/* A body that is one chain gets all vectors up to this length, and a short one always gets two. */
#define FK_CPU_LONGEST_SERIAL_ITERATION 600
#define FK_CPU_SHORT_BODY 80
#define FK_CPU_LONGEST_WARP_ITERATION 800 /* A warp gets all vectors up to this length. */
/* Edges of up to one block in this many are computed one by one, which compiles fastest. */
#define FK_CPU_SCALAR_EDGE_SHARE 100
/* A longer body is bound by the processor's instruction cache, and is as fast in the interpreter.
 * That also takes the passes of a plan beyond some seconds of compiling. */
#define FK_CPU_LONGEST_COMPILED_BODY 4000
#define FK_CPU_COMPILE_BUDGET 16000
#define FK_CPU_COST_OF_A_PASS 250
/* The interpreter fills a live table of up to so many instructions in all in some microseconds. */
#define FK_CPU_MOST_INTERPRETED_SETUP 100000

/* ---- Strips on the CPU ---- */

/* What the phases should write for one strip, and the most rows of cells in a strip. */
#define FK_STRIP_BYTES 16384
#define FK_TALLEST_STRIP 8
#define FK_INTERPRETED_STRIP_ROWS 32
/* The most that one thread's rolling rows may take. */
#define FK_MOST_ROLLING_BYTES (16 << 20)
/* Rolling rows may move back over this share of a frame, as they do in a mirrored border. */
#define FK_CPU_MOST_BACKWARD_SHARE 0.3
/* The share of a thread's rows that it may compute again because another thread needs them too. */
#define FK_HALO_SHARE 0.1
/* Instructions times blocks. Less than this is done before another thread has woken up. */
#define FK_LEAST_INTERPRETED_PER_THREAD 400000.0
#define FK_LEAST_COMPILED_PER_THREAD 1200000.0
/* Several, so that a thread that starts late or is interrupted holds nobody up. */
#define FK_PARTS_PER_THREAD 4

/* ---- The search for a GPU's schedule ---- */

/* It lowers at most so many instructions, of which one counts for so many bytes of tables. */
#define FK_SEARCH_BUDGET 140000
#define FK_TABLE_BYTES_PER_INSTRUCTION 1000
#define FK_SEARCH_RANGE_COST 0.05 /* Working out the range of one counts for so many. */
#define FK_MOST_SEARCHED_PASSES 16
/* A plan is left as it is if it takes less: in cycles, and as a multiple of moving its frames. */
#define FK_LEAST_SEARCHED_CYCLES 8000
#define FK_LEAST_SEARCHED_RATIO 1.6
#define FK_LEAST_SEARCHED_TRANSFERS 300 /* So is one whose frames move in fewer cycles. */
/* A change must leave less than this share of the time. */
#define FK_SEARCH_GAIN 0.975
/* A cell of twice the size has a body that is at least so many times as long. */
#define FK_LEAST_DOUBLING_GROWTH 1.5
#define FK_GPU_LONGEST_CELL_SIDE 16 /* This counts blocks. */
#define FK_GPU_NARROWEST_BLOCK 4

/* ---- Tiles on a GPU ---- */

/* The model is of a large card. A smaller one has much the same ratios. Its rates are fitted to the
 * times of drawn chains under several schedules each, on an H200, and are off by 12% on average. */
#define FK_GPU_MULTIPROCESSORS 132
/* These are of one multiprocessor. The rates count the instructions of warps in a cycle: those of
 * the IR, those of the machine, and those of its units for logic and for conversions. */
#define FK_GPU_REGISTERS 65536
#define FK_GPU_SHARED_BYTES 228000
#define FK_GPU_ISSUE_RATE 6
#define FK_GPU_MACHINE_RATE 4.6
#define FK_GPU_LOGIC_RATE 2.1
#define FK_GPU_SLOW_RATE 0.63
#define FK_GPU_HALF_RATE_THREADS 250 /* With so few resident, it issues at half its rate. */
#define FK_GPU_BYTES_PER_CYCLE 1460
/* What each sector that a multiprocessor writes adds to the time of device memory. */
#define FK_GPU_SECTOR_WRITE_CYCLES 0.64
#define FK_GPU_LAUNCH_CYCLES 1300
#define FK_GPU_FETCH_CYCLES 0.3 /* A launch waits so long for each instruction of its code. */
/* How long a thread takes for an instruction, for a cycle of the L1 cache, for a group of loads
 * from device memory, for such a group in an edge body, and for a phase besides. */
#define FK_GPU_INSTRUCTION_CYCLES 1.13
#define FK_GPU_CACHE_WAIT 0.27
#define FK_GPU_MEMORY_CYCLES 170
#define FK_GPU_EDGE_WAIT_CYCLES 410
#define FK_GPU_PHASE_CYCLES 620
/* So many resident thread blocks fill each other's waits at barriers. Half as many take longer by
 * this share. */
#define FK_GPU_OVERLAPPING_BLOCKS 4
#define FK_GPU_BARRIER_IDLING 0.1
#define FK_GPU_LOADS_IN_FLIGHT 12
/* What the driver adds to each thread block's shared memory. */
#define FK_GPU_RESERVED_SHARED_BYTES 1024
/* A compiler that is told to manages with this share of the registers that a thread seems to need.
 * Fewer than the usual number gain nothing. */
#define FK_GPU_SQUEEZE 0.72
#define FK_GPU_USUAL_REGISTERS 64
#define FK_GPU_MOST_REGISTERS 128
/* A body with products can spare few. This leaves five warps to each quarter of the registers. */
#define FK_GPU_PRODUCT_REGISTERS 102
/* One that seems to need more than this would spill, and gets the most. */
#define FK_GPU_MOST_SQUEEZED_PRODUCT_REGISTERS 108
#define FK_GPU_THREAD_REGISTERS 255 /* No thread can have more. */
#define FK_GPU_SPILLING 0.12        /* The time would grow by this share with half the registers. */
/* The registers that a thread needs for addresses and for its place in the grid. */
#define FK_GPU_SPARE_REGISTERS 20
/* What a thread spends on finding its place in a phase, each of its cells, each block of an edge
 * body, and each row of a frame. */
#define FK_GPU_PHASE_OVERHEAD 76
#define FK_GPU_CELL_OVERHEAD 10
#define FK_GPU_EDGE_OVERHEAD 40
#define FK_GPU_ADDRESS_COST 2.6
/* The cycles of the L1 cache for each access of an edge body, and for a lookup in a small table. */
#define FK_GPU_EDGE_ACCESS_CYCLES 6
#define FK_GPU_SMALL_LOOKUP_CYCLES 2.6
/* An access to a frame takes so much longer where shared memory leaves the L1 cache no room. */
#define FK_GPU_CROWDING 0.8
/* A tile is taken though it is slower by this factor, since it saves a frame of scratch memory. */
#define FK_GPU_PRICE_OF_FRAME 1.08
#define FK_GPU_TILE_ATTEMPTS 3
#define FK_GPU_JUDGED_TILES 3     /* So many are looked at where they may differ much. */
#define FK_GPU_REFINING_GAIN 0.98 /* A tile of an odd size must take less than this share. */
/* What a thread of a vertical filter loads from each row. Its floats then take two stores. */
#define FK_GPU_PHASE_LOAD_BYTES 8
/* A horizontal filter whose block is longer takes too long to compile for two rows. */
#define FK_GPU_LONGEST_PAIRED_GATHER 160
/* The most shared memory of a typical tile, and the most cells in its last phase. */
#define FK_GPU_TILE_BYTES 42000
#define FK_GPU_MOST_TILE_CELLS 2048
/* A lookup in a larger table than this costs a warp so many cycles of the L1 cache, and so many
 * more if the table is not there. */
#define FK_GPU_SMALL_TABLE_BYTES 16384
#define FK_GPU_LOOKUP_CYCLES 12.5
#define FK_GPU_MISSED_LOOKUP_CYCLES 20
#define FK_GPU_SHARED_LOOKUP_CYCLES 3.5 /* It costs so many in shared memory. */
/* In a plan of up to so many passes, a group tries each earlier end. */
#define FK_MOST_RECUT_PASSES 16
/* The cycles of the L1 cache for each line that a warp loads from. */
#define FK_GPU_LINE_CYCLES 0.25
/* Along a row, a warp that the planner cannot follow is taken to cross so many rows a pixel. */
#define FK_GPU_USUAL_SLANT 0.1
/* The cycles of the L1 cache for each sector that a warp stores to. */
#define FK_GPU_SECTOR_STORE_CYCLES 0.4
/* An order of the threads may leave them idle for this share of a phase's rows. */
#define FK_GPU_MOST_IDLE_ROWS 0.15
/* Another order of the threads, or a skewed tile, must take less than this share of the cycles. */
#define FK_GPU_ARRANGEMENT_GAIN 0.92
/* Skewing costs some instructions for each column that a body addresses, so it may have few. */
#define FK_GPU_MOST_SKEWED_COLUMNS 8
/* The most shared memory that a thread block takes for the stores that its warps make together. */
#define FK_GPU_MOST_STAGING_BYTES 16384
/* Tiles fetch a plane ahead if they use this share of its rows' bytes, and if the upper and the
 * lower tiles have at most the second share of its rows in common. */
#define FK_GPU_LEAST_PREFETCHED_SHARE 0.75
#define FK_GPU_MOST_PREFETCHED_SLANT 0.25

/* ---- Slices on a GPU ---- */

/* Passes run in slices where they would keep more than this in the largest buffer between them. On
 * an H200 that costs a filter up to 5% of its time, and half as much memory would cost far more. */
#define FK_GPU_SLICE_BYTES (32 << 20)
/* It is doubled until computing the halos twice adds at most this share to the work. */
#define FK_GPU_SLICE_HALO_SHARE 0.15
/* These bound the launches for a frame, and the time to plan. */
#define FK_MOST_SLICES 256
#define FK_SLICE_TRIALS 8
#define FK_MOST_SLICED_PASSES 64

/* ---- General kernels ---- */

/* Their passes are planned as if for this size. */
#define FK_TYPICAL_WIDTH 1920
#define FK_TYPICAL_HEIGHT 1088
#define FK_TYPICAL_ITEMS 8
/* Their resizes, and those with `like=`, count as so many taps that read each sample so often. */
#define FK_TYPICAL_TAPS 8
#define FK_TYPICAL_REUSE 3
#define FK_TYPICAL_LIBRARY_TAPS 12
#define FK_TYPICAL_LIBRARY_REUSE 4
/* Beyond this, a size needs a plan of its own. */
#define FK_MOST_GENERAL_SCRATCH_BYTES (1u << 30)
#define FK_USUAL_RANGE_BYTES 2048  /* The ranges of all tiles mostly take no more. */
#define FK_GPU_MOST_GENERAL_ROWS 5 /* A pass that reads more rows of scratch is not fused. */
/* To load the registers that a filter's taps lie in costs a CPU as much as so many taps. */
#define FK_CPU_TAPS_PER_SPAN 1
/* On a GPU, a general body that seldom runs takes so many rows in an iteration. */
#define FK_GPU_RARE_ROWS_PER_ITERATION 4
#define FK_PROBED_CELLS 32 /* What so many cells read stands for what a tile of any size does. */
#define FK_GPU_GENERAL_TILE_THREADS 128
#define FK_GPU_GENERAL_RESIDENT_BLOCKS 8
#define FK_GPU_GENERAL_TILE_BYTES 20480
#define FK_GPU_WIDEST_GENERAL_TILE 128 /* These two count cells. */
#define FK_GPU_TALLEST_GENERAL_TILE 16
#define FK_GPU_GENERAL_PHASE_OVERHEAD 200 /* A warp finds its cells in so many instructions. */
#define FK_GPU_GENERAL_LATENCY 2          /* A lone thread takes so many cycles for each. */

/* ---- Tiers ---- */

/* A shape persists once it has been in so many calls, and for so long. Unless its kernel is held
 * all the while, a pause of more than a few calls starts the count again. A window that is dragged,
 * or the commonest size among photos, seldom gets there. */
#define FK_PERSISTING_CALLS 30
#define FK_PERSISTING_MICROSECONDS 250000
#define FK_LONGEST_PAUSE_CALLS 4
/* Where each thread of the CPU has so many pixels, optimising saves its time in the first frame. */
#define FK_CPU_LEAST_OPTIMISED_PIXELS 400000
/* A CPU specialises a composition's first layout if it has so few different kernels. */
#define FK_CPU_MOST_SPECIALISED_LAYERS 4

/* ---- Copies to a GPU, and lists ---- */

/* While the CPU copies one strip, the bus moves another. */
#define FK_LEAST_COPY_STRIP_BYTES (2 << 20)
#define FK_LEAST_COPY_BYTES_PER_THREAD (128 << 10)
/* About so many threads keep up with the bus. */
#define FK_MOST_COPY_THREADS 12
/* New records are in the caches of the cores that made them, and one core fetches them slowly. */
#define FK_LEAST_RECORD_BYTES_PER_THREAD (192 << 10)
#define FK_MOST_RECORD_THREADS 6
/* A list's frames are launched whole while at most one thread block idles for so many that work. */
#define FK_GPU_LEAST_BUSY_PER_IDLE 8

/* ---- Arithmetic. These decide bytes, so no target has values of its own. ---- */

/* A blur into 8 bits is in fixed point from this width on. */
#define FK_NARROWEST_FIXED_BLUR 15
/* What keeping a level of a stepped sum is worth, in taps. */
#define FK_STEP_LEVEL_COST 5
/* A table of cubics is faster than a curve of this many instructions. */
#define FK_LEAST_TABULATED_CURVE_COST 24
/* A run of per-sample ops becomes one table if it costs between these. A lone `gamma` is faster as
 * it is. */
#define FK_LEAST_TABULATED_OPS_COST 25
#define FK_MOST_TABULATED_OPS_COST 1000
#define FK_GAMMA_COST 15
