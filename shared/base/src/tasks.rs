//! Work that goes on after a reply, which a Lambda invocation has to wait for.

use tokio::runtime::Handle;
use tokio::sync::watch;

/// Each running task holds a receiver, so the channel is closed exactly when none is running.
#[derive(Clone, Default)]
pub struct BackgroundTasks(watch::Sender<()>);

impl BackgroundTasks {
    /// Starts `work`, which must bound its own time.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let running = self.0.subscribe();
        // A destructor can call this while the runtime shuts down. The work is then skipped.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move {
                work.await;
                drop(running);
            });
        }
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn idle(&self) {
        self.0.closed().await;
    }
}
