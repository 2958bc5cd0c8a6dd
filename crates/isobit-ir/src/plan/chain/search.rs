//! Finding the chains of a plan.

use foldhash::{HashMap, HashSet};

use super::{Chain, Nest};
use crate::Plan;
use crate::error::Result;
use crate::graph::Buffer;
use crate::plan::scratch::temporaries;
use crate::plan::{Stage, Work};

/// The most stages of a chain. Attention has about seven, and the search is quadratic in them.
const MOST_MEMBERS: usize = 32;

/// What a back end runs at once.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every pass is a stage")]
pub enum Pass<Cut> {
    /// A whole stage.
    Stage(Stage),
    /// A chain, and how the back end chose to cut it.
    Chain(Box<Chain>, Cut),
}

impl<Cut> Pass<Cut> {
    fn stages(&self) -> Vec<&Stage> {
        match self {
            Self::Stage(stage) => vec![stage],
            Self::Chain(chain, _) => chain.stages().collect(),
        }
    }

    /// The buffers that its stages load or gather.
    pub fn reads(&self) -> impl Iterator<Item = Buffer> {
        self.stages().into_iter().flat_map(reads)
    }

    /// The temporaries that it needs in the scratch memory.
    fn temporaries(&self) -> Vec<usize> {
        let mut used: Vec<_> = self.stages().into_iter().flat_map(temporaries).collect();
        if let Self::Chain(chain, _) = self {
            used.retain(|index| !chain.locals.contains_key(index));
        }
        used
    }
}

fn reads(stage: &Stage) -> impl Iterator<Item = Buffer> {
    let loaded = stage.loads.iter().map(|load| load.buffer);
    loaded.chain(stage.gathers.iter().map(|gather| gather.0))
}

/// A plan's passes while chains are sought. Each is at the position of its last stage.
struct Search<'a, Cut> {
    plan: &'a Plan,
    passes: Vec<Option<Pass<Cut>>>,
    /// For each buffer, the positions of the stages that read it, ascending.
    readers: HashMap<Buffer, Vec<usize>>,
    /// For each buffer, the number of stores to it.
    stores: HashMap<Buffer, usize>,
}

impl Plan {
    /// Takes the stages out of the plan as passes, and places the temporaries anew for those.
    ///
    /// `cut` says how a back end would cut a chain into blocks, or `None` to leave it. It is asked
    /// about each convolution alone, and then about the chains from each product, longest first.
    pub fn take_passes<Cut>(
        &mut self,
        cut: impl Fn(&Chain) -> Option<Cut>,
    ) -> Result<Vec<Pass<Cut>>> {
        let stages = std::mem::take(&mut self.stages).into_iter();
        if !stages.as_slice().iter().any(|stage| matches!(stage.work, Work::Product(_))) {
            return Ok(stages.map(Pass::Stage).collect());
        }
        let passes = stages.map(|stage| Some(Pass::Stage(stage))).collect();
        let mut search =
            Search { plan: self, passes, readers: HashMap::default(), stores: HashMap::default() };
        search.take_convolutions(&cut);
        search.index_buffers();
        (0..search.passes.len()).for_each(|position| search.take_chain(position, &cut));
        let passes: Vec<_> = search.passes.into_iter().flatten().collect();
        self.place_temporaries(&passes.iter().map(Pass::temporaries).collect::<Vec<_>>())?;
        self.beyond_chains = beyond_chains(&passes);
        Ok(passes)
    }
}

/// The temporaries that are not used by the whole stages between two chains alone.
fn beyond_chains<Cut>(passes: &[Pass<Cut>]) -> Vec<usize> {
    let stretches = passes.chunk_by(|a, b| matches!((a, b), (Pass::Stage(_), Pass::Stage(_))));
    let mut users = HashMap::<usize, usize>::default();
    for stretch in stretches {
        let used: HashSet<_> = stretch.iter().flat_map(Pass::temporaries).collect();
        used.into_iter().for_each(|index| *users.entry(index).or_default() += 1);
    }
    users.into_iter().filter_map(|(index, count)| (count > 1).then_some(index)).collect()
}

impl<Cut> Search<'_, Cut> {
    fn take_convolutions(&mut self, cut: impl Fn(&Chain) -> Option<Cut>) {
        for (position, convolution) in &self.plan.convolutions {
            let Some(Pass::Stage(stage)) = &self.passes[*position] else { continue };
            let lead = Nest::of_convolution(*position, stage, convolution);
            let chain = Chain::new(lead, Some(convolution.clone()), self.plan.host.len());
            if let Some(cut) = cut(&chain) {
                self.passes[*position] = Some(Pass::Chain(Box::new(chain), cut));
            }
        }
    }

    /// Drops the stages that nothing needs, which padded an image, and lists what the others use.
    fn index_buffers(&mut self) {
        let checks = self.plan.checks.iter().map(|check| Buffer::Temporary(check.0));
        let mut needed: HashSet<_> = checks.collect();
        for (position, pass) in self.passes.iter_mut().enumerate().rev() {
            let stage = pass.as_ref().expect("none has been dropped yet").stages()[0];
            let is_idle =
                |buffer| matches!(buffer, Buffer::Temporary(_)) && !needed.contains(&buffer);
            if stage.stores.iter().all(|store| is_idle(store.buffer)) && !stage.code.has_control() {
                *pass = None;
                continue;
            }
            for buffer in reads(stage) {
                needed.insert(buffer);
                self.readers.entry(buffer).or_default().push(position);
            }
            stage
                .stores
                .iter()
                .for_each(|store| *self.stores.entry(store.buffer).or_default() += 1);
        }
        self.readers.values_mut().for_each(|positions| positions.reverse());
    }

    fn readers(&self, buffer: Buffer) -> &[usize] {
        self.readers.get(&buffer).map_or(&[], Vec::as_slice)
    }

    /// Takes the longest chain from a position that the back end wants.
    fn take_chain(&mut self, position: usize, cut: impl Fn(&Chain) -> Option<Cut>) {
        let first = match &self.passes[position] {
            Some(Pass::Chain(chain, _)) if chain.members.len() == 1 => Some(Chain::clone(chain)),
            Some(Pass::Stage(stage)) if matches!(stage.work, Work::Product(_)) => {
                Nest::new(position, stage).map(|lead| Chain::new(lead, None, self.plan.host.len()))
            }
            _ => None,
        };
        let chains = std::iter::successors(first, |chain| self.longer(chain));
        let chains: Vec<_> = chains.take(MOST_MEMBERS).skip(1).collect();
        let taken = chains.into_iter().rev().find_map(|chain| Some((cut(&chain)?, chain)));
        if let Some((cut, chain)) = taken {
            chain.members.iter().for_each(|member| self.passes[member.position] = None);
            let last = chain.members[chain.members.len() - 1].position;
            self.passes[last] = Some(Pass::Chain(Box::new(chain), cut));
        }
    }

    /// The chain with the first other stage that reads from it. So no stage that reads from a chain
    /// comes before its last member, and the chain can run there.
    fn longer(&self, chain: &Chain) -> Option<Chain> {
        let last = chain.members.last()?.position;
        let stored = chain.stages().flat_map(|stage| &stage.stores);
        let readers = stored.flat_map(|store| self.readers(store.buffer));
        let &position = readers.filter(|&&position| position > last).min()?;
        let Some(Pass::Stage(stage)) = &self.passes[position] else { return None };
        let is_own = |buffer: Buffer| chain.writer(buffer).is_some();
        let is_in_pieces = |buffer: Buffer| is_own(buffer) && self.stores[&buffer] > 1;
        if stage.gathers.iter().any(|gather| is_own(gather.0)) || reads(stage).any(is_in_pieces) {
            return None;
        }
        let mut chain = chain.joined(Nest::new(position, stage)?)?;
        let is_member = |at: &usize| chain.members.iter().any(|member| member.position == *at);
        let local = |buffer: Buffer| {
            let Buffer::Temporary(index) = buffer else { return None };
            let is_checked = self.plan.checks.iter().any(|check| check.0 == index);
            let is_local = self.stores[&buffer] == 1 && self.readers(buffer).iter().all(is_member);
            (is_local && !is_checked).then(|| (index, self.plan.sizes[index]))
        };
        let stored = chain.stages().flat_map(|stage| &stage.stores);
        chain.locals = stored.filter_map(|store| local(store.buffer)).collect();
        Some(chain)
    }
}
