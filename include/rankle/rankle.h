/* The whole API. status.h states its conventions. */
#ifndef RANKLE_RANKLE_H
#define RANKLE_RANKLE_H

#include "rankle/attack.h"
#include "rankle/attack_job.h"
#include "rankle/compare.h"
#include "rankle/convert.h"
#include "rankle/dtype.h"
#include "rankle/evaluate.h"
#include "rankle/explain.h"
#include "rankle/gpu.h"
#include "rankle/info.h"
#include "rankle/key.h"
#include "rankle/leakage.h"
#include "rankle/loss.h"
#include "rankle/model.h"
#include "rankle/npy.h"
#include "rankle/options.h"
#include "rankle/report.h"
#include "rankle/search.h"
#include "rankle/simulate.h"
#include "rankle/status.h"
#include "rankle/traces.h"
#include "rankle/train.h"

#endif
