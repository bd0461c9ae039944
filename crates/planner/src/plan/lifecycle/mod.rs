//! What happens to the cluster as a whole: adoption, founding, restore, hibernation and the
//! recovery of a lost majority.
//!
//! These rules decide which history is served, or that none is. They come before `membership`,
//! because its rules change one member of a history that has a quorum and is going to stay. The
//! last of them waits for as long as there is no quorum.

pub mod adoption;
pub mod founding;
pub mod hibernate;
pub mod known_restores;
pub mod recovery;
