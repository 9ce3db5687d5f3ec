//! Collectives in terms of the primitive ones, on scalars.

use super::Sequence;
use crate::{Among, Collective, Combine, Fold, Op::*, Scalar, Type, Value, Values};

pub(super) fn expand(s: &Sequence, op: Collective, among: Among, args: &[Value]) -> Value {
    let (x, y, z) = (|| args[0], || args[1], || args[2]);
    let (own, size) = (|| s.op(SubGroupLocalId, []), || s.op(MaxSubGroupSize, []));
    let shuffle = |value, id| by_component(s, Collective::Shuffle, among, value, Some(id));
    // Clamping keeps a huge delta from wrapping back into the sub-group.
    let clamped = |delta| s.op(Min, [delta, s.int(delta, 1 << 16)]);
    match op {
        Collective::Fold(..) | Collective::Uniform => by_component(s, op, among, x(), None),
        Collective::Broadcast | Collective::Shuffle => by_component(s, op, among, x(), Some(y())),
        Collective::Ballot => s.collective(Type::U64, op, among, args),
        Collective::ShuffleXor => shuffle(x(), s.op(Xor, [own(), y()])),
        Collective::ShuffleUp => shuffle(x(), s.op(Sub, [own(), clamped(y())])),
        Collective::ShuffleDown => shuffle(x(), s.op(Add, [own(), clamped(y())])),
        Collective::ShuffleUpPair | Collective::ShuffleDownPair => {
            let (size, delta) = (size(), clamped(z()));
            let id = match op {
                Collective::ShuffleUpPair => s.op(Sub, [s.op(Add, [own(), size]), delta]),
                _ => s.op(Add, [own(), delta]),
            };
            let (first, second) = (shuffle(x(), id), shuffle(y(), s.op(Sub, [id, size])));
            s.op(Choose, [s.op(Lt, [id, size]), first, second])
        }
        Collective::Rotate(cluster) => {
            let delta = s.collective(Type::I32, Collective::Uniform, among, &[y()]);
            let (own, size) = (own(), size());
            let period = cluster.map_or(size, |cluster| s.int(size, cluster.into()));
            let within = s.op(Sub, [period, s.int(size, 1)]);
            let id = s.blend(within, s.op(Add, [own, s.bitcast(delta, Scalar::U32)]), own);
            if cluster.is_none() {
                return shuffle(x(), id);
            }
            let is_too_large = s.op(Gt, [period, size]);
            let id = s.op(Choose, [is_too_large, own, id]);
            shuffle(x(), s.poison(id, is_too_large, "the cluster size is above the sub-group size"))
        }
        Collective::BroadcastFirst => shuffle(x(), lowest_id(s)),
        Collective::Elect => s.op(Eq, [own(), lowest_id(s)]),
        Collective::AllEqual => {
            let firsts = s.components(shuffle(x(), lowest_id(s)));
            let pairs = s.components(x()).into_iter().zip(firsts);
            let is_same = s.fold(And, pairs.map(|(own, first)| s.op(Eq, [own, first])).collect());
            let all = Collective::Fold(Fold::Reduce, Combine::And);
            s.collective(Type::BOOL, all, among, &[is_same])
        }
    }
}

fn by_component(s: &Sequence, op: Collective, among: Among, x: Value, id: Option<Value>) -> Value {
    let each = |component| {
        let operands: Values = [component].into_iter().chain(id).collect();
        s.collective(s.ty(component), op, among, &operands)
    };
    s.compose(s.components(x).into_iter().map(each).collect())
}

fn lowest_id(s: &Sequence) -> Value {
    let yes = s.constant(Type::BOOL, 1);
    let active = s.collective(Type::U64, Collective::Ballot, Among::Active, &[yes]);
    s.convert(super::bits::ctz(s, active), Scalar::U32)
}
